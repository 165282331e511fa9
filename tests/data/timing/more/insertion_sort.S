	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	a5,a1,63
	div	a5,a5,a1
	li	a4,64
	mv	a1,a2
	mul	t0,a5,a0
	add	a5,a5,t0
	ble	a5,a4,.L2
	li	a5,64
.L2:
	bge	t0,a5,.L14
	addi	sp,sp,-16
	addi	a4,t0,128
	sw	s0,12(sp)
	slli	a4,a4,7
	li	s0,-16384
	sw	s1,8(sp)
	add	a1,a1,a4
	slli	t0,t0,5
	slli	t2,a5,5
	addi	s1,s0,4
	li	t1,32
.L9:
	add	a5,a1,s0
	lw	a5,0(a5)
	add	a7,a1,s1
	addi	a6,a1,4
	sw	a5,0(a1)
	li	a0,1
.L4:
	lw	a2,0(a7)
	mv	a5,a6
	j	.L8
.L6:
	sw	a4,0(a5)
	addi	a5,a3,-4
	beq	a1,a5,.L11
.L8:
	lw	a4,-4(a5)
	mv	a3,a5
	bltu	a2,a4,.L6
	sw	a2,0(a3)
	addi	a0,a0,1
	addi	a7,a7,4
	addi	a6,a6,4
	bne	a0,t1,.L4
.L7:
	addi	t0,t0,32
	addi	a1,a1,128
	bne	t2,t0,.L9
	lw	s0,12(sp)
	lw	s1,8(sp)
	addi	sp,sp,16
	jr	ra
.L11:
	mv	a3,a1
	sw	a2,0(a3)
	addi	a0,a0,1
	addi	a7,a7,4
	addi	a6,a6,4
	bne	a0,t1,.L4
	j	.L7
.L14:
	ret
	.size	kernel, .-kernel
