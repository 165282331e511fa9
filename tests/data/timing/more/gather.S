	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a5,4096
	addi	t1,a5,-1
	add	t1,a1,t1
	div	t1,t1,a1
	addi	sp,sp,-16
	sw	s0,12(sp)
	mul	a0,t1,a0
	add	t1,t1,a0
	ble	t1,a5,.L2
	li	t1,4096
.L2:
	li	a1,4096
	add	t0,a0,a1
	li	a6,16384
	slli	t0,t0,2
	add	a6,a2,a6
	slli	a5,t1,2
	add	t0,a2,t0
	add	a6,a6,a5
	li	t2,2
	li	a7,-16384
	addi	a1,a1,-1
	li	s0,1
.L3:
	mv	a4,t0
	bge	a0,t1,.L6
.L4:
	add	a5,a4,a7
	lw	a5,0(a5)
	lw	a3,0(a4)
	addi	a4,a4,4
	and	a5,a5,a1
	slli	a5,a5,2
	add	a5,a2,a5
	lw	a5,0(a5)
	and	a5,a5,a1
	slli	a5,a5,2
	add	a5,a2,a5
	lw	a5,0(a5)
	add	a3,a3,a5
	sw	a3,-4(a4)
	bne	a4,a6,.L4
.L6:
	beq	t2,s0,.L1
	li	t2,1
	j	.L3
.L1:
	lw	s0,12(sp)
	addi	sp,sp,16
	jr	ra
	.size	kernel, .-kernel
