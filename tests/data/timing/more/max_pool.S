	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	a4,a1,7
	div	a4,a4,a1
	addi	sp,sp,-32
	sw	s1,24(sp)
	sw	s0,28(sp)
	li	a1,8
	li	a3,32
	mv	s1,a2
	mul	a5,a4,a0
	add	a4,a4,a5
	ble	a4,a1,.L2
	li	a4,8
.L2:
	bge	a5,a4,.L1
	slli	s0,a5,3
	sub	s0,s0,a5
	slli	s0,s0,5
	li	t2,8192
	slli	a6,a3,2
	slli	a0,a3,3
	add	s0,s0,a5
	slli	a2,a5,12
	addi	a3,s1,120
	addi	t2,t2,225
	addi	t0,a6,4
	addi	t1,a6,8
	addi	a1,a0,4
	addi	a7,a0,8
	add	s0,s0,t2
	slli	a5,a5,10
	add	a3,a3,a2
	slli	a4,a4,10
.L4:
	addi	t2,s0,-225
	mv	a2,a3
	sw	a4,4(sp)
	sw	a3,8(sp)
	sw	a5,12(sp)
.L7:
	slli	a4,t2,2
	addi	a5,a2,-120
	add	a4,s1,a4
.L5:
	flw	ft8,4(a5)
	flw	ft3,0(a5)
	flw	ft4,8(a5)
	add	a3,a5,a6
	fmax.s	ft3,ft3,ft8
	flw	ft8,0(a3)
	add	a3,a5,t0
	fmax.s	ft3,ft3,ft4
	flw	ft4,0(a3)
	add	a3,a5,t1
	fmax.s	ft3,ft3,ft8
	flw	ft8,0(a3)
	add	a3,a5,a0
	fmax.s	ft3,ft3,ft4
	flw	ft4,0(a3)
	add	a3,a5,a1
	fmax.s	ft3,ft3,ft8
	flw	ft8,0(a3)
	add	a3,a5,a7
	fmax.s	ft3,ft3,ft4
	flw	ft4,0(a3)
	addi	a4,a4,4
	fmax.s	ft3,ft3,ft8
	addi	a5,a5,8
	fmax.s	ft3,ft4,ft3
	fsw	ft3,-4(a4)
	bne	a2,a5,.L5
	addi	t2,t2,15
	add	a2,a2,a0
	bne	s0,t2,.L7
	lw	a5,12(sp)
	lw	a3,8(sp)
	lw	a4,4(sp)
	li	a2,4096
	addi	a5,a5,1024
	addi	s0,s0,225
	add	a3,a3,a2
	bne	a4,a5,.L4
.L1:
	lw	s0,28(sp)
	lw	s1,24(sp)
	addi	sp,sp,32
	jr	ra
	.size	kernel, .-kernel
